package dev.allocsync.cli.files;

import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.cli.settings.Settings;
import dev.allocsync.model.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.List;

/** Checks the arguments that the commands share. */
public final class Arguments {
    private Arguments() {}

    public static String namespace(String name) {
        if (!name.matches(Settings.DNS_LABEL)) {
            throw new BadSetting("--namespace: " + Text.quote(name) + " is not the name of a namespace");
        }
        return name;
    }

    /** The file, the files of the folder, or standard input for {@code -}. */
    public static List<Source> sources(String path) {
        try {
            if (!path.equals("-") && (path.isEmpty() || !Files.exists(Path.of(path)))) {
                throw new BadSetting(Text.quote(path) + ": no such file or folder");
            }
            return !path.equals("-") && Files.isDirectory(Path.of(path))
                    ? Source.inFolder(Path.of(path))
                    : List.of(Source.of(path, System.in));
        } catch (InvalidPathException e) {
            throw new BadSetting(Text.quote(path) + ": Java cannot open this name; set LC_ALL=C.UTF-8");
        } catch (IOException e) {
            throw new BadSetting(Text.quote(path) + ": cannot list " + e.getMessage());
        }
    }
}
