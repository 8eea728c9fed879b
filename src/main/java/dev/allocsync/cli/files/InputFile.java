package dev.allocsync.cli.files;

import com.google.common.base.Ascii;
import com.google.common.collect.Sets;
import com.google.common.io.ByteSource;
import com.google.common.io.CharStreams;
import com.google.common.io.MoreFiles;
import dev.allocsync.cli.settings.BadSetting;
import dev.allocsync.model.Text;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemLoopException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;

/** A file that a user named, or standard input. */
public record InputFile(String name, ByteSource bytes) {
    static final int MAX_BYTES = 64 * 1024 * 1024;
    private static final Set<String> EXTENSIONS = Set.of("yaml", "yml", "json");

    /**
     * The file, the files of the folder, or standard input for {@code -}.
     *
     * @param extensions of the files to take from a folder, besides YAML and JSON
     */
    public static List<InputFile> named(String path, String... extensions) {
        try {
            if (!path.equals("-") && (path.isEmpty() || !Files.exists(Path.of(path)))) {
                throw new BadSetting(Text.quote(path) + ": no such file or folder");
            }
            return !path.equals("-") && Files.isDirectory(Path.of(path))
                    ? inFolder(Path.of(path), extensions)
                    : List.of(of(path, System.in));
        } catch (InvalidPathException e) {
            throw new BadSetting(Text.quote(path) + ": Java cannot open this name; set LC_ALL=C.UTF-8");
        } catch (IOException e) {
            throw new BadSetting(Text.quote(path) + ": cannot list " + e.getMessage());
        }
    }

    /** @param path {@code -} for standard input */
    static InputFile of(String path, InputStream standardInput) {
        if (!path.equals("-")) {
            return of(Path.of(path));
        }
        return new InputFile("<stdin>", new ByteSource() {
            @Override
            public InputStream openStream() {
                return standardInput;
            }
        });
    }

    /** The YAML and JSON files at any depth, in order of name. Hidden files and folders are left out. */
    static List<InputFile> inFolder(Path folder, String... extensions) throws IOException {
        Set<String> wanted = Sets.union(EXTENSIONS, Set.of(extensions));
        List<Path> found = new ArrayList<>();
        Files.walkFileTree(folder, Set.of(FileVisitOption.FOLLOW_LINKS), Integer.MAX_VALUE, new SimpleFileVisitor<>() {
            @Override
            public FileVisitResult preVisitDirectory(Path path, BasicFileAttributes attributes) {
                return path.equals(folder) || !isHidden(path) ? FileVisitResult.CONTINUE : FileVisitResult.SKIP_SUBTREE;
            }

            @Override
            public FileVisitResult visitFile(Path path, BasicFileAttributes attributes) {
                if (!isHidden(path)
                        && !attributes.isOther()
                        && wanted.contains(Ascii.toLowerCase(MoreFiles.getFileExtension(path)))) {
                    found.add(path);
                }
                return FileVisitResult.CONTINUE;
            }

            @Override
            public FileVisitResult visitFileFailed(Path path, IOException failure) throws IOException {
                if (failure instanceof FileSystemLoopException || isHidden(path)) {
                    return FileVisitResult.CONTINUE;
                }
                throw failure;
            }
        });
        return found.stream().sorted().map(InputFile::of).toList();
    }

    /** UTF-8, or whatever a byte-order mark says. */
    public String text() throws UnreadableFile {
        try {
            byte[] read = bytes.slice(0, MAX_BYTES + 1).read();
            if (read.length > MAX_BYTES) {
                throw new UnreadableFile("is larger than 64 MiB; split it");
            }
            StringBuilder text = new StringBuilder(read.length);
            CharStreams.copy(new YamlUnicodeReader(new ByteArrayInputStream(read)), text);
            return text.toString();
        } catch (CharacterCodingException e) {
            throw new UnreadableFile("is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8");
        } catch (AccessDeniedException e) {
            throw new UnreadableFile("cannot be read: permission denied");
        } catch (NoSuchFileException e) {
            throw new UnreadableFile("does not exist");
        } catch (IOException e) {
            throw new UnreadableFile("cannot be read: " + e.getMessage());
        }
    }

    private static InputFile of(Path path) {
        return new InputFile(path.toString(), MoreFiles.asByteSource(path));
    }

    private static boolean isHidden(Path path) {
        return String.valueOf(path.getFileName()).startsWith(".");
    }
}
