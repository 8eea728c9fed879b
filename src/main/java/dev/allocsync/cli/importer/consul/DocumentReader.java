package dev.allocsync.cli.importer.consul;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.net.InetAddresses;
import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.consul.Registration.Form;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Tells by its keys which of Consul's documents one is, and reads its services and checks. */
final class DocumentReader {
    private static final int WARNING_WEIGHT_IN_FILES = 1;
    private static final int WARNING_WEIGHT_IN_API = 0;

    private final String file;
    private final int line;
    private final Definitions definitions;
    private final List<Registration> listed;
    private final Notes notes;

    /** It adds what it reads to {@code definitions} and {@code listed}. */
    DocumentReader(String file, int line, Definitions definitions, List<Registration> listed, Notes notes) {
        this.file = file;
        this.line = line;
        this.definitions = definitions;
        this.listed = listed;
        this.notes = notes;
    }

    /** Returns false if it is none of them. */
    boolean read(JsonNode tree) throws UnreadableFile {
        if (tree.isObject()
                && tree.valueStream().allMatch(value -> value.path("Service").isTextual())) {
            return readAgentServices(tree);
        }
        if (!tree.isArray()) {
            return readObject(tree, "");
        }
        for (int i = 0; i < tree.size(); i++) {
            if (!readObject(tree.get(i), "[" + i + "]")) {
                if (i == 0) {
                    return false;
                }
                throw new UnreadableFile(line, "[" + i + "]: is no service or check, unlike what comes before it");
            }
        }
        return true;
    }

    /** The answer of {@code /v1/agent/services}, whose keys are the services' IDs. */
    private boolean readAgentServices(JsonNode tree) throws UnreadableFile {
        for (Map.Entry<String, JsonNode> pair : tree.properties()) {
            readListed(Fields.of(pair.getValue(), pair.getKey(), line), Node.UNKNOWN);
        }
        return true;
    }

    private boolean readObject(JsonNode tree, String path) throws UnreadableFile {
        if (!tree.isObject()) {
            return false;
        }
        Fields fields = Fields.of(tree, path, line);
        if (isAclPolicy(tree)) {
            return false;
        } else if (fields.get("Node").isObject() && fields.has("Service")) {
            readHealthEntry(fields);
        } else if (fields.get("Node").isObject() && fields.has("Services")) {
            readNodeServices(fields);
        } else if (fields.has("ServiceName") && fields.has("ServicePort")) {
            readListed(fields.withPrefix("Service", "Namespace", "Partition", "PeerName"), Node.of(fields));
        } else if (fields.has("Node") && !fields.has("CheckID")) {
            readCatalogRegistration(fields);
        } else if (fields.get("Service").isTextual()) {
            readListed(fields, Node.UNKNOWN);
        } else if (CheckReader.isCheck(fields) && fields.has("Name")) {
            readAgentCheck(fields);
        } else if (fields.get("Name").isTextual()
                && !fields.has("Node")
                && !fields.has("Service")
                && !fields.has("Services")) {
            // A copy, since the questions above count as reading.
            readAgentService(Fields.of(tree, path, line), WARNING_WEIGHT_IN_API);
        } else {
            return readAgentConfiguration(fields);
        }
        return true;
    }

    /** Its rules look like {@code service "web" { policy = "write" }}. */
    private static boolean isAclPolicy(JsonNode tree) {
        JsonNode rule = tree.path("service").path(0);
        return rule.size() == 1
                && !rule.has("meta")
                && rule.valueStream().allMatch(value -> value.path(0).has("policy"));
    }

    private void readListed(Fields service, Node node) throws UnreadableFile {
        new ServiceReader(service, Form.LISTING, notes)
                .read(node, WARNING_WEIGHT_IN_API, List.of(), "")
                .ifPresent(listed::add);
    }

    /** {@code /v1/catalog/node/NAME} has a map of services, and {@code /v1/catalog/node-services/NAME} a list. */
    private void readNodeServices(Fields fields) throws UnreadableFile {
        Node node = Node.of(fields.object("Node"));
        for (Fields service : fields.get("Services").isArray()
                ? fields.objects("Services")
                : fields.objectMap("Services").values()) {
            readListed(service, node);
        }
    }

    private void readHealthEntry(Fields entry) throws UnreadableFile {
        List<Registration.Check> checks = new ArrayList<>();
        String maintenance = "";
        boolean hasAgent = false;
        for (Fields check : entry.objects("Checks")) {
            String id = check.text("CheckID");
            if (id.equals("_node_maintenance") || id.startsWith("_service_maintenance:")) {
                maintenance = Text.cut(check.text("Notes", "Name", "CheckID"), 512);
            } else if (id.equals("serfHealth")) {
                hasAgent = true;
                if (!check.text("Status").equals("passing")) {
                    checks.add(Registration.Check.leftOut(
                                    id, "the agent of the node " + Text.quote(check.text("Node")) + " is down")
                            .criticalIf(true));
                }
            } else if (!id.equals("externalNodeHealth") || !check.text("Status").equals("passing")) {
                checks.add(CheckReader.listed(check));
            }
        }
        Optional<Registration> instance = new ServiceReader(entry.object("Service"), Form.HEALTH, notes)
                .read(Node.of(entry.object("Node")), WARNING_WEIGHT_IN_API, checks, maintenance);
        instance.ifPresent(listed::add);
        if (hasAgent && instance.isPresent()) {
            notes.add("serfHealth is left out: an instance fails together with its machine's agent only in nodes mode");
        }
    }

    private void readCatalogRegistration(Fields body) throws UnreadableFile {
        Node node = Node.of(body);
        if (body.has("Service")) {
            new ServiceReader(body.object("Service"), Form.DEFINITION, notes)
                    .read(node, WARNING_WEIGHT_IN_API, List.of(), "")
                    .ifPresent(definitions::addCatalogService);
        } else if (body.objects("Check", "Checks").isEmpty()) {
            notes.in("node", node.name()).add("left out: it is registered without a service");
        }
        for (Fields check : body.objects("Check", "Checks")) {
            String id = check.text("CheckID", "ID", "Name");
            Registration.Check read = CheckReader.defined(check, id)
                    .criticalIf(check.text("Status").equals("critical"));
            definitions.addCatalogCheck(node.name(), check.text("ServiceID"), id, read);
        }
    }

    private boolean readAgentConfiguration(Fields configuration) throws UnreadableFile {
        // A gateway's config entry lists services too, and defines none.
        if (configuration.has("Kind")) {
            return false;
        }
        for (Fields service : configuration.objects("Service", "Services")) {
            readAgentService(service, WARNING_WEIGHT_IN_FILES);
        }
        for (Fields check : configuration.objects("Check", "Checks")) {
            readAgentCheck(check);
        }
        // Either may be a template that only the agent can fill in, and the second may stand for every address.
        String address = configuration.text("advertise_addr", "bind_addr");
        if (Hosts.isIp(address) && !InetAddresses.forString(address).isAnyLocalAddress()) {
            definitions.addAgentAddress(file, Hosts.canonical(address));
        }
        return !address.isEmpty()
                || Stream.of("Service", "Services", "Check", "Checks").anyMatch(configuration::has);
    }

    private void readAgentService(Fields service, int usualWarningWeight) throws UnreadableFile {
        new ServiceReader(service, Form.DEFINITION, notes)
                .read(Node.UNKNOWN, usualWarningWeight, List.of(), "")
                .ifPresent(definition -> definitions.addAgentService(file, definition));
    }

    private void readAgentCheck(Fields check) throws UnreadableFile {
        String id = check.text("ID", "CheckID", "Name");
        Registration.Check read = CheckReader.defined(check, id);
        String service = check.text("ServiceID");
        definitions.addAgentCheck(
                file,
                service,
                id,
                service.isEmpty()
                        ? Registration.Check.leftOut(
                                read.name(), "it has no service_id, so it checks the agent's machine")
                        : read);
    }
}
