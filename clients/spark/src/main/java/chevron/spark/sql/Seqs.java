package chevron.spark.sql;

import java.util.List;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Converts between Scala's sequences and Java's lists. */
public final class Seqs {
    private Seqs() {
    }

    public static <T> List<T> list(scala.collection.Seq<T> seq) {
        return CollectionConverters.asJava(seq.toIndexedSeq());
    }

    public static <T> Seq<T> seq(List<? extends T> list) {
        return CollectionConverters.asScala(List.<T>copyOf(list)).toList();
    }
}
