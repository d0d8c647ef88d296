import io.substrait.isthmus.SqlToSubstrait;
import io.substrait.isthmus.sql.SubstraitCreateStatementParser;
import io.substrait.plan.PlanProtoConverter;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes NAME.pb beside each NAME.sql of a folder, over the tables in its file schema.ddl. */
public class IsthmusPlans {
  public static void main(String[] args) throws Exception {
    var folder = Path.of(args[0]);
    var catalog = SubstraitCreateStatementParser.processCreateStatementsToCatalog(Files.readString(folder.resolve("schema.ddl")));
    var converter = new SqlToSubstrait();
    try (var queries = Files.newDirectoryStream(folder, "*.sql")) {
      for (var query : queries) {
        try {
          var plan = new PlanProtoConverter().toProto(converter.convert(Files.readString(query), catalog));
          Files.write(Path.of(query.toString().replaceFirst("sql$", "pb")), plan.toByteArray());
        } catch (Exception failure) {
          System.err.println(query.getFileName() + ": " + failure);
        }
      }
    }
  }
}
