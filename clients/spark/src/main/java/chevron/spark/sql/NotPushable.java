package chevron.spark.sql;

import java.util.Optional;
import java.util.function.Supplier;

/** Ends the translation of something that Spark must compute itself. */
final class NotPushable extends RuntimeException {
    private static final long serialVersionUID = 1L;

    NotPushable() {
        super(null, null, false, false);
    }

    static void unless(boolean condition) {
        if (!condition) {
            throw new NotPushable();
        }
    }

    /** Returns the result of a translation, or nothing if it is not pushable. */
    static <T> Optional<T> attempt(Supplier<T> translation) {
        try {
            return Optional.of(translation.get());
        } catch (NotPushable e) {
            return Optional.empty();
        }
    }
}
