<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>chevron</groupId>
  <artifactId>isthmus-producer</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.substrait</groupId>
      <artifactId>isthmus</artifactId>
      <version>0.89.1</version>
    </dependency>
  </dependencies>
</project>
