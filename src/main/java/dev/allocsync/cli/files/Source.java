package dev.allocsync.cli.files;

import com.google.common.base.Ascii;
import com.google.common.io.ByteSource;
import com.google.common.io.CharStreams;
import com.google.common.io.MoreFiles;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemLoopException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;

/** A file that a user named, or standard input. */
public record Source(String name, ByteSource bytes) {
    static final int MAX_BYTES = 64 * 1024 * 1024;
    private static final Set<String> EXTENSIONS = Set.of("yaml", "yml", "json");

    /** @param path {@code -} for standard input */
    public static Source of(String path, InputStream standardInput) {
        if (!path.equals("-")) {
            return of(Path.of(path));
        }
        return new Source("<stdin>", new ByteSource() {
            @Override
            public InputStream openStream() {
                return standardInput;
            }
        });
    }

    /** The YAML and JSON files at any depth, in order of name. Hidden files and folders are left out. */
    public static List<Source> inFolder(Path folder) throws IOException {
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
                        && EXTENSIONS.contains(Ascii.toLowerCase(MoreFiles.getFileExtension(path)))) {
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
        return found.stream().sorted().map(Source::of).toList();
    }

    /** UTF-8, or whatever a byte-order mark says. */
    public String text() throws Unreadable {
        try (InputStream stream = bytes.openStream()) {
            byte[] all = stream.readNBytes(MAX_BYTES + 1);
            if (all.length > MAX_BYTES) {
                throw new Unreadable("is larger than 64 MiB; split it");
            }
            String text = CharStreams.toString(new YamlUnicodeReader(new ByteArrayInputStream(all)));
            if (text.indexOf('\0') >= 0) {
                throw new Unreadable(
                        "holds NUL bytes, so it is binary, or UTF-16 without a byte-order mark; save it as UTF-8");
            }
            return text;
        } catch (CharacterCodingException e) {
            throw new Unreadable("is not text in UTF-8, or in UTF-16 with a byte-order mark; save it as UTF-8");
        } catch (AccessDeniedException e) {
            throw new Unreadable("cannot be read: permission denied");
        } catch (NoSuchFileException e) {
            throw new Unreadable("does not exist");
        } catch (IOException e) {
            throw new Unreadable("cannot be read: " + e.getMessage());
        }
    }

    private static Source of(Path path) {
        return new Source(path.toString(), MoreFiles.asByteSource(path));
    }

    private static boolean isHidden(Path path) {
        return String.valueOf(path.getFileName()).startsWith(".");
    }
}
