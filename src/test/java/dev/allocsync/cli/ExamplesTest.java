package dev.allocsync.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.allocsync.cli.files.InputFile;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ExamplesTest {
    /** An example of what an install must turn on says how to tell {@code plan} so. */
    private static final Pattern OPT_INS =
            Pattern.compile("(?m)^# Preview it with: allocsync plan((?: --(?:features|auth-method) \\S+)+) -f ");

    static Stream<InputFile> examples() {
        return InputFile.named("examples").stream();
    }

    @ParameterizedTest
    @MethodSource("examples")
    void eachPassesPlanWithDefaultSettingsButForItsOwnFeature(InputFile example) throws Exception {
        Matcher optIns = OPT_INS.matcher(example.text());
        String line = "plan" + (optIns.find() ? optIns.group(1) : "") + " -f " + example.name();
        StringWriter errors = new StringWriter();

        int exit = Main.execute(line.split(" "), new PrintWriter(new StringWriter()), new PrintWriter(errors, true));

        assertThat(errors.toString()).as(line).doesNotContain("error:");
        assertThat(exit).isZero();
    }
}
