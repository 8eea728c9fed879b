package dev.allocsync.cli.importer;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Ascii;
import dev.allocsync.cli.files.Document;
import dev.allocsync.cli.files.HclReader;
import dev.allocsync.cli.files.InputFile;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.consul.ConsulImport;
import dev.allocsync.cli.importer.consul.LiveCatalog;
import dev.allocsync.cli.importer.nomad.JobImport;
import dev.allocsync.cli.importer.output.Credentials;
import dev.allocsync.cli.importer.output.LeftOut;
import dev.allocsync.cli.importer.output.Manifests;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.cli.plan.Diagnostic;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One run of {@code import}: tells Nomad's documents from Consul's, and gathers their workloads, notes and errors. */
final class Importer {
    private static final Pattern NOMAD_HCL =
            Pattern.compile("(?m)^[ \\t]*+(job|variables?|locals)\\b[^\\n:={]{0,200}\\{");
    private static final Pattern CONSUL_HCL =
            Pattern.compile("(?im)^[^#\\n]*?\\b(services?|checks?|advertise_addr|bind_addr)\"?\\s*+[={]");
    private static final Pattern CONTROLS = Pattern.compile("[\\x80-\\x84\\x86-\\x9f\\x{fffe}\\x{ffff}]");
    private static final String EXPECTED =
            "import reads a Consul service definition in HCL or JSON, the body of a register call,"
                    + " or Consul's list of a service's instances. For a Nomad job, " + JobImport.HOW_TO_GET_JSON;

    private final Notes notes = Notes.empty();
    private final List<String> errors = new ArrayList<>();
    private final Credentials credentials = new Credentials();
    private final Manifests output = new Manifests();
    private final JobImport nomad;
    private final ConsulImport consul;

    /**
     * @param manifests none if an input cannot be read, since a workload that lacks instances would remove them when applied
     * @param notes what could not be carried over or changes its meaning
     * @param errors why there is no manifest, or what must be edited in them
     */
    record Result(List<JsonNode> manifests, List<String> notes, List<String> errors) {}

    /** @param address of a job's one allocation, and of Consul's services that have none */
    Importer(@Nullable String address) {
        nomad = new JobImport(address, output, notes);
        consul = new ConsulImport(address, notes);
    }

    /** @param mayBeOther for a file that was only found in a folder, where an agent keeps its other settings too */
    void read(InputFile file, boolean mayBeOther) {
        try {
            List<Document> documents = parse(file.name(), file.text(), mayBeOther);
            if (documents.isEmpty()) {
                unknown(file, mayBeOther, new UnreadableFile("is empty; " + EXPECTED));
            }
            for (Document document : documents) {
                if (!read(file.name(), document)) {
                    unknown(
                            file,
                            mayBeOther,
                            new UnreadableFile(
                                    document.line(), "is not a Nomad job, nor a service of Consul's; " + EXPECTED));
                }
            }
        } catch (UnreadableFile unreadable) {
            refuse(file.name(), unreadable);
        }
    }

    /** @param names none for all services */
    void read(ConsulClient client, List<String> names) throws ConsulFailure {
        consul.onlyListed();
        LiveCatalog catalog = new LiveCatalog(client, notes);
        for (String name : names.isEmpty() ? catalog.serviceNames() : names) {
            JsonNode instances = catalog.instancesOf(name);
            String source = "Consul's answer for " + Text.quote(name);
            try {
                if (instances.isEmpty() && names.isEmpty()) {
                    notes.add(LiveCatalog.whyEmpty(name));
                } else if (instances.isEmpty()) {
                    errors.add(LiveCatalog.whyEmpty(name));
                } else if (!read(source, Document.of(0, instances))) {
                    throw new UnreadableFile("is no list of instances; check CONSUL_HTTP_ADDR");
                }
            } catch (UnreadableFile unreadable) {
                refuse(source, unreadable);
            }
        }
    }

    /** @param namespace null to leave it to kubectl */
    Result finish(@Nullable String namespace) {
        if (!errors.isEmpty()) {
            return new Result(List.of(), List.of(), redacted(errors));
        }
        consul.addTo(output);
        output.secretHeaders().noteHowToCreate(notes);
        List<JsonNode> manifests = output.trees(namespace);
        credentials.redact(manifests, notes);
        errors.addAll(notes.edits());
        if (manifests.isEmpty()) {

            errors.add("there is nothing to import: "
                    + (LeftOut.isAmong(notes)
                            ? "every service is left out, for the reasons in the notes"
                            : "no service was found"));
        }
        return new Result(manifests, redacted(notes.lines()), redacted(errors));
    }

    private boolean read(String file, Document document) throws UnreadableFile {
        credentials.findIn(document.tree());
        if (!document.repeatedKeys().isEmpty()) {
            Document.RepeatedKey repeated = document.repeatedKeys().get(0);
            throw new UnreadableFile(
                    repeated.line(),
                    "has the key " + Text.quote(repeated.key()) + " twice; remove one"
                            + (Set.of("service", "check").contains(repeated.key())
                                    ? ", or list both under \"" + repeated.key() + "s\""
                                    : ""));
        }
        return nomad.read(document) || consul.read(file, document);
    }

    /** JSON may hold these as they are, and Consul's does where a check has fetched an image. The parser wants escapes. */
    private static String escapeControls(String json) {
        return CONTROLS.matcher(json)
                .replaceAll(
                        control -> "\\\\u%04X".formatted((int) control.group().charAt(0)));
    }

    private static List<Document> parse(String name, String text, boolean mayBeOther) throws UnreadableFile {
        if (NOMAD_HCL.matcher(text).find()) {
            throw new UnreadableFile("is HCL, and only Nomad can tell what that means; " + JobImport.HOW_TO_GET_JSON);
        }
        // To an agent, such a file is JSON only if it starts with a brace.
        boolean namedHcl =
                Ascii.toLowerCase(name).endsWith(".hcl") && !text.stripLeading().startsWith("{");
        if (!namedHcl && !HclReader.isMeant(text)) {
            return Document.parse(escapeControls(text));
        }
        // Other programs' files, in later versions of the language, would not parse.
        if (mayBeOther && !CONSUL_HCL.matcher(text).find()) {
            return List.of();
        }
        Document document = HclReader.read(text);
        return document.tree().isEmpty() ? List.of() : List.of(document);
    }

    private void unknown(InputFile file, boolean mayBeOther, UnreadableFile refusal) throws UnreadableFile {
        if (!mayBeOther) {
            throw refusal;
        }
        notes.in("file", file.name()).add("skipped, as it holds no job and no service");
    }

    private void refuse(String file, UnreadableFile unreadable) {
        errors.add(Diagnostic.of(file, unreadable).toString());
    }

    private List<String> redacted(Collection<String> lines) {
        return lines.stream().map(credentials::redact).toList();
    }
}
