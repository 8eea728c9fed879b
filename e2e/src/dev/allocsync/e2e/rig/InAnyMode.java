package dev.allocsync.e2e.rig;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/** For a costly test in which the mode hardly matters. It runs in catalog mode, or in the one that {@code -De2e.mode} names. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(RigExtension.EachMode.class)
public @interface InAnyMode {}
