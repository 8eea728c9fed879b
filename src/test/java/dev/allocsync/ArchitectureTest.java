package dev.allocsync;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.allocsync.api.CheckSpec;
import dev.allocsync.api.ServiceSpec;
import dev.allocsync.api.WorkloadSpec;
import dev.allocsync.model.Source;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Clock;
import java.time.Instant;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {
    private static final JavaClasses SOURCE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("dev.allocsync");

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
        "sync, api model resolve plan consul threads",
        "sync.run, model resolve plan probe consul threads sync",
        "consul.catalog, api model plan consul",
        "consul.agent, api model plan consul threads",
        "identity, api model consul threads",
        "upstream, api model consul threads source"
    })
    void aPackageKnowsOnlyThoseBelowIt(String name, String known) {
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
    void modelAndPlanDoNoIoAndReadNoClock() {
        noClasses()
                .that()
                .resideInAnyPackage("dev.allocsync.model", "dev.allocsync.resolve", "dev.allocsync.plan")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "java.io..",
                        "java.nio.file..",
                        "java.net.http..",
                        "org.slf4j..",
                        "io.fabric8.kubernetes.client.dsl..")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(Clock.class, System.class, Socket.class, Thread.class)
                .orShould()
                .callMethod(Instant.class, "now")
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
}
