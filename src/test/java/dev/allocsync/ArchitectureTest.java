package dev.allocsync;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noFields;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Source;
import dev.allocsync.threads.Backoff;
import dev.allocsync.threads.Uptime;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {
    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.allocsync");

    private static final DescribedPredicate<JavaClass> MACHINE = JavaClass.Predicates.resideInAPackage(
                    "dev.allocsync.sync..")
            .and(JavaClass.Predicates.resideOutsideOfPackage("dev.allocsync.sync.run"));

    @Test
    void packagesFormNoCycle() {
        slices().matching("dev.allocsync.(*)..").should().beFreeOfCycles().check(SOURCE);
    }

    @ParameterizedTest
    @CsvSource({
        "api, api",
        "model, api",
        "plan, api model",
        "resolve, api model",
        "threads, model",
        "cli.files, model cli.settings",
        "cli.importer.output, api model",
        "cli.importer.nomad, api model cli.files cli.importer.output",
        "cli.importer.consul, api model consul cli.files cli.importer.output",
        "probe, api model threads tls",
        "source, api model resolve threads",
        "consul, api model plan threads tls",
        "consul.catalog, api model plan consul",
        "consul.agent, api model plan consul threads",
        "identity, api model consul threads",
        "upstream, api model consul threads source"
    })
    void aPackageKnowsOnlyThoseBelowIt(String name, String known) {
        assertKnowsOnly(name, known);
    }

    /** Besides these, each knows the values of {@code sync} and those that they are made of. */
    @ParameterizedTest
    @CsvSource({
        "sync, api resolve",
        "sync.step, threads",
        "sync.install, sync.step threads",
        "sync.desired, sync.step",
        "sync.observed, sync.step threads",
        "sync.decide, sync",
        "sync.write, sync.decide sync.step threads",
        "sync.report, api sync.decide sync.step",
        "sync.machine, resolve threads sync.step sync.install sync.desired sync.observed sync.decide sync.write sync.report",
        "sync.run, resolve probe threads sync.machine"
    })
    void onlyTheMachineJoinsThePartsOfSync(String name, String known) {
        assertKnowsOnly(name, known + " sync model plan consul");
    }

    @Test
    void noClassOfTheMachineIsInACycle() {
        // A class and those nested in it count as one, and so do a sealed type and those that it permits.
        slices().assignedFrom(new TopLevelTypes()).should().beFreeOfCycles().check(SOURCE.that(MACHINE));
    }

    @Test
    void eachPieceOfTheMachinesStateHasOneOwner() {
        fields().that()
                .areDeclaredInClassesThat(MACHINE)
                .and()
                .areNotStatic()
                .and()
                .doNotHaveModifier(JavaModifier.SYNTHETIC)
                .should()
                .bePrivate()
                .check(SOURCE);
        noClasses()
                .that(MACHINE)
                .should()
                .setFieldWhere(describe(
                        "another class declares it",
                        access -> !access.getOriginOwner().equals(access.getTargetOwner())))
                .check(SOURCE);
    }

    /** One could lead back to the class that gave it, unseen by the rules above. */
    @Test
    void noPartOfTheMachineKeepsAFunction() {
        noFields()
                .that()
                .areDeclaredInClassesThat(MACHINE.or(JavaClass.Predicates.resideInAPackage("dev.allocsync.plan")))
                .should()
                .haveRawType(JavaClass.Predicates.resideInAPackage("java.util.function")
                        .or(JavaClass.Predicates.assignableTo(Runnable.class)))
                .check(SOURCE);
    }

    private static void assertKnowsOnly(String name, String known) {
        String[] allowed = Stream.concat(Stream.of(name), Splitter.on(' ').splitToStream(known))
                .map(one -> "dev.allocsync." + one)
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideInAPackage("dev.allocsync." + name)
                .should()
                .dependOnClassesThat(JavaClass.Predicates.resideInAPackage("dev.allocsync..")
                        .and(JavaClass.Predicates.resideOutsideOfPackages(allowed)))
                .check(SOURCE);
    }

    @ParameterizedTest
    @CsvSource({"org.apache.http.., consul", "io.javaoperatorsdk.., controller", "picocli.., cli", "io.netty.., probe"})
    void aLibraryHasOneUser(String library, String user) {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.allocsync." + user + "..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(library)
                .check(SOURCE);
    }

    @Test
    void theMachineAndWhatItUsesArePure() {
        noClasses()
                .that(MACHINE.or(JavaClass.Predicates.resideInAnyPackage(
                        "dev.allocsync.model", "dev.allocsync.resolve", "dev.allocsync.plan")))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "java.io..",
                        "java.nio.file..",
                        "java.net.http..",
                        "org.slf4j",
                        "io.micrometer..",
                        "io.fabric8.kubernetes.client.dsl..")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(
                        Clock.class,
                        System.class,
                        Socket.class,
                        Thread.class,
                        Executor.class,
                        Future.class,
                        Random.class,
                        Uptime.class,
                        ConsulClient.class,
                        Registry.class)
                .orShould()
                .callMethod(Instant.class, "now")
                .orShould()
                .callMethod(Backoff.class, "after", int.class, Duration.class)
                .orShould()
                .callMethod(InetAddress.class, "getAllByName", String.class)
                .check(SOURCE);
    }

    @ParameterizedTest
    @ValueSource(strings = {"podSelector", "canarySelector", "serviceRef", "ingressRef", "routeRef"})
    void onlySourceTellsTheKindOfASpecsSource(String field) {
        noClasses()
                .that()
                .doNotBelongToAnyOf(Source.class)
                .should()
                .callMethod(WorkloadSpec.class, field)
                .check(SOURCE);
    }

    @ParameterizedTest
    @ValueSource(classes = {ServiceSpec.class, CheckSpec.class})
    void eachFieldOfASpecIsResolved(Class<?> spec) {
        assertThat(spec.getRecordComponents())
                .allSatisfy(field -> assertThat(
                                SOURCE.get(spec).getMethod(field.getName()).getAccessesToSelf())
                        .as("uses of %s in resolve", field.getName())
                        .anyMatch(use -> use.getOriginOwner().getPackageName().equals("dev.allocsync.resolve")));
    }

    @Test
    void onlyTheWiringKnowsTheMode() {
        classes()
                .that()
                .haveFullyQualifiedName("dev.allocsync.cli.settings.Mode")
                .should()
                .onlyHaveDependentClassesThat()
                .resideInAnyPackage("dev.allocsync.cli..")
                .check(SOURCE);
    }

    private static final class TopLevelTypes implements SliceAssignment {
        @Override
        public SliceIdentifier getIdentifierOf(JavaClass type) {
            JavaClass owner = type.getEnclosingClass()
                    .or(() -> type.getRawSuperclass()
                            .filter(parent -> parent.reflect().isSealed()))
                    .orElse(null);
            return owner == null ? SliceIdentifier.of(type.getName()) : getIdentifierOf(owner);
        }

        @Override
        public String getDescription() {
            return "top-level types";
        }
    }
}
