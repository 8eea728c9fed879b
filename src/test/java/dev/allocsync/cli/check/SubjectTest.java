package dev.allocsync.cli.check;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.allocsync.cli.kubernetes.OperatorDeployment;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine.Model.CommandSpec;

class SubjectTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ALLOCSYNC_DEFAULT_TAGS  | $(cluster.id),$$$$(c) | OK      | from the Deployment team/allocsync
            ALLOCSYNC_DEFAULT_TAGS  | $(cluster.di)         | FAILED  | Mend ALLOCSYNC_DEFAULT_TAGS
            ALLOCSYNC_SERVICE_NAMES | {shop: cart}          | FAILED  | Mend ALLOCSYNC_SERVICE_NAMES
            ALLOCSYNC_PEER_TIMEOUT  | 30                    | FAILED  | Mend ALLOCSYNC_PEER_TIMEOUT
            ALLOCSYNC_CHECK_CACERT  | /in/the/pod.pem       | OK      | from the Deployment
            ALLOCSYNC_CLUSTER_ID    | $(REGION)             | WARNING | only its Pods know ALLOCSYNC_CLUSTER_ID
            """)
    void aDeploymentsSettingsAreJudgedAsItsPodsGetThem(String name, String value, Finding.Result result, String words)
            throws IOException {
        Finding finding = deployedWith(name, value).origin();

        assertThat(finding.result()).isEqualTo(result);
        assertThat(finding.message() + finding.cures()).contains(words);
    }

    @Test
    void aDeploymentGetsNoLoginOfAnotherNamespace() throws IOException {
        assumeTrue(System.getenv("CONSUL_HTTP_ADDR") == null, "the user's own address is trusted");
        Subject subject = deployedWith("ALLOCSYNC_HOME_NAMESPACE", "platform");

        assertThat(subject.maySendSecretsOf("platform")).isFalse();
        assertThat(subject.maySendSecretsOf("team")).isTrue();
    }

    /** It names no Secret, so it needs no cluster. */
    private static Subject deployedWith(String name, String value) throws IOException {
        return Subject.deployed(
                CommandSpec.create(),
                null,
                new OperatorDeployment(
                        new DeploymentBuilder()
                                .withNewMetadata()
                                .withNamespace("team")
                                .withName("allocsync")
                                .endMetadata()
                                .build(),
                        new ContainerBuilder()
                                .withEnv(new EnvVar(name, value, null))
                                .build()));
    }
}
