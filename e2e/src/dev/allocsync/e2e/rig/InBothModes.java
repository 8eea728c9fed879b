package dev.allocsync.e2e.rig;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs a test in catalog mode and in nodes mode, or in the one that {@code -De2e.mode} names. It may take a {@link Rig},
 * the {@link Mode} and a shared {@link Stage}.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(RigExtension.EachMode.class)
public @interface InBothModes {
    /** Agent mode writes as nodes mode does, so this is only for what it does differently. */
    boolean andAgent() default false;

    /** The modes in which it counts as a {@link LongTest}, since it is costly and the others show nearly as much. */
    Mode[] longIn() default {};
}
