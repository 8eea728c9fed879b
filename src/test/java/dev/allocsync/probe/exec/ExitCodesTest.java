package dev.allocsync.probe.exec;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.probe.Scripts;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExitCodesTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1   | executable file `role` not found in $PATH: No such file or directory
            255 | executable file `/bin/role` not found: No such file or directory
            1   | 2030-01-01T00:00:00.000000Z: open executable: Permission denied
            1   | exec container process (missing dynamic library?) `/bin/role`: No such file or directory
            1   | the container `ID` is not running
            1   | error opening file `/run/crun/ID/status`: No such file or directory
            255 | time="2030-01-01T00:00:00Z" level=error msg="exec failed: unable to start container process: exec: x"
            255 | time="2030-01-01T00:00:00Z" level=error msg="exec failed: cannot exec in a stopped container"
            1   | exec /bin/role: exec format error
            126 | OCI runtime exec failed: exec failed: unable to start container process: exec: "role": not found
            """)
    void theRuntimesOwnFailureIsNoExitOfTheScript(int code, String message) {
        String output = message.replace("ID", "0f".repeat(32));

        assertThat(ExitCodes.outcomeOf(code, output + "\n")).isEqualTo(new Scripts.Missing(output));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1   | ''
            1   | replication lags
            1   | the container `cache` is not running
            1   | helper: executable file `psql` not found in $PATH
            255 | time="2030-01-01T00:00:00Z" level=error msg="exec failed: the database is down"
            127 | sh: psql: not found
            2   | executable file `psql` not found in $PATH
            """)
    void aScriptsOwnFailureCounts(int code, String output) {
        assertThat(ExitCodes.outcomeOf(code, output)).isEqualTo(new Scripts.Exited(code, output));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            true  | OCI runtime exec failed: exec failed: unable to start container process: exec: "role": executable file not found in $PATH
            true  | unable to start container process: exec: "/bin/role": stat /bin/role: no such file or directory: unknown
            true  | OCI runtime exec failed: executable file `role` not found in $PATH
            true  | failed to exec in container: container is in CONTAINER_EXITED state
            true  | container not found ("db")
            false | dial unix /run/containerd/containerd.sock: connect: no such file or directory
            false | context deadline exceeded
            """)
    void anErrorIsCriticalOnlyIfTheProgramOrTheContainerIsMissing(boolean isMissing, String error) {
        assertThat(ExitCodes.outcomeOf(error))
                .isEqualTo(isMissing ? new Scripts.Missing(error) : new Scripts.NotStarted(error));
    }
}
