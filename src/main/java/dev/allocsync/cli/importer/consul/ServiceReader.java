package dev.allocsync.cli.importer.consul;

import dev.allocsync.cli.files.UnreadableFile;
import dev.allocsync.cli.importer.output.Credentials;
import dev.allocsync.cli.importer.output.LeftOut;
import dev.allocsync.cli.importer.output.Notes;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Marks;
import dev.allocsync.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Reads a service in any of the shapes that Consul takes and gives, and notes what a workload cannot hold. */
final class ServiceReader {
    /** An agent adds these to a service, from its address. */
    private static final Set<String> DERIVED_ADDRESSES = Set.of("lan_ipv4", "wan_ipv4", "lan_ipv6", "wan_ipv6");

    private final Fields fields;
    private final Registration.Form form;
    private final String name;
    private final String id;
    private final Notes notes;

    ServiceReader(Fields fields, Registration.Form form, Notes notes) throws UnreadableFile {
        this.fields = fields;
        this.form = form;
        this.name = fields.text("Service", "Name");
        if (name.isEmpty()) {
            throw fields.lacks("name");
        }
        this.id = fields.text("ID", "Service", "Name");
        this.notes = notes.in("service", name);
    }

    /**
     * Empty if it is left out.
     *
     * @param usualWarningWeight where weights are given without one: an agent's file means 1, and Consul's API 0
     */
    Optional<Registration> read(Node node, int usualWarningWeight, List<Registration.Check> listed, String maintenance)
            throws UnreadableFile {
        try {
            requireOrdinary();
        } catch (LeftOut leftOut) {
            leftOut.noteIn(notes);
            return Optional.empty();
        }
        String own = fields.text("Address");
        int port = port();
        Fields weights = fields.object("Weights");
        Registration.Service service = new Registration.Service(
                id,
                name,
                port,
                tags(),
                meta(),
                taggedAddresses(own, port, node),
                Math.max(weights.number("Passing", 1), 1),
                weights.number("Warning", fields.isSet("Weights") ? usualWarningWeight : 1),
                fields.flag("EnableTagOverride"));
        List<Registration.Check> checks = new ArrayList<>(listed);
        for (Fields check : fields.objects("Check", "Checks")) {
            checks.add(CheckReader.defined(check, "Service '" + name + "' check"));
        }
        noteTheRest(node);
        return Optional.of(new Registration(
                form, node, Hosts.canonical(own.isEmpty() ? node.address() : own), service, checks, maintenance));
    }

    private void requireOrdinary() throws UnreadableFile, LeftOut {
        if (id.startsWith(Marks.ID_PREFIX)) {
            throw new LeftOut("the instances that allocsync itself registered");
        }
        if (name.equals("consul")) {
            throw new LeftOut("Consul's servers register themselves");
        }
        String kind = fields.text("Kind");
        if (!kind.isEmpty() && !kind.equals("typical")) {
            throw new LeftOut("its kind is " + Text.quote(kind) + ", and allocsync registers no sidecar or gateway");
        }
        if (fields.isSet("PeerName")) {
            throw new LeftOut("the instances of the peer " + Text.quote(fields.text("PeerName")));
        }
        if (fields.isSet("SocketPath")) {
            throw new LeftOut("it listens on a Unix socket, and a workload needs an address");
        }
    }

    private int port() throws UnreadableFile {
        int port = fields.number("Port", 0);
        for (Fields named : fields.objects("Ports")) {
            if (named.flag("Default")) {
                port = named.number("Port", 0);
            } else {
                notes.add("its port " + Text.quote(named.text("Name")) + " is left out, as an instance has one port");
            }
        }
        return port;
    }

    private List<String> tags() throws UnreadableFile {
        List<String> tags = fields.texts("Tags");
        if (tags.contains("")) {
            notes.add("an empty tag is left out");
        }
        return tags.stream().filter(tag -> !tag.isEmpty()).toList();
    }

    private Map<String, String> meta() throws UnreadableFile {
        Map<String, String> meta = Credentials.removeFromMeta(fields.textMap("Meta"), notes);
        String source = meta.remove(Marks.SOURCE);
        if (source != null) {
            notes.add("its meta external-source is " + Text.quote(source)
                    + ", and becomes \"kubernetes\". A workload will not follow the changes that this source makes");
        }
        for (String key : List.copyOf(meta.keySet())) {
            if (key.startsWith("consul-") || key.startsWith("allocsync-")) {
                meta.remove(key);
                notes.add("the meta " + Text.quote(key) + " is left out, as that key is reserved");
            }
        }
        return meta;
    }

    private Map<String, String> taggedAddresses(String own, int port, Node node) throws UnreadableFile {
        Map<String, String> tagged = new TreeMap<>();
        for (Map.Entry<String, Fields> pair :
                fields.objectMap("TaggedAddresses").entrySet()) {
            String host = pair.getValue().text("Address");
            int number = pair.getValue().number("Port", 0);
            boolean samePort = number == 0 || number == port;
            if (host.isEmpty()) {
                notes.add("the tagged address " + Text.quote(pair.getKey()) + " is left out, as it has no address");
            } else if (!(DERIVED_ADDRESSES.contains(pair.getKey()) && host.equals(own) && samePort)) {
                tagged.put(
                        pair.getKey(), samePort ? host : (host.contains(":") ? "[" + host + "]" : host) + ":" + number);
            }
        }
        if (own.isEmpty() && !node.wanAddress().isEmpty() && !node.wanAddress().equals(node.address())) {
            tagged.putIfAbsent("wan", node.wanAddress());
        }
        return tagged;
    }

    private void noteTheRest(Node node) throws UnreadableFile {
        Fields connect = fields.object("Connect");
        if (connect.has("SidecarService")) {
            notes.add("its sidecar is left out: the service is registered outside the mesh, with no upstreams");
        }
        if (connect.flag("Native")) {
            notes.add("connect.native is left out: the service is registered outside the mesh");
        }
        if (fields.isSet("Token")) {
            notes.add("its token is left out; allocsync registers it with its own, which needs write on the service");
        }
        for (String tenancy : List.of("Namespace", "Partition")) {
            if (!Set.of("", "default").contains(fields.text(tenancy))) {
                notes.add("the Consul namespace or partition " + Text.quote(fields.text(tenancy))
                        + " is left out; an install has one of each");
            }
        }
        if (node.isPingedByEsm()) {
            notes.add("consul-esm's ping of its node is left out");
        }
        for (String key : node.meta()) {
            if (!key.matches("consul-.*|external-node|external-probe")) {
                notes.add("its node's meta " + Text.quote(key) + " is left out");
            }
        }
        fields.noteUnread(notes, "Datacenter", "ContentHash", "CreateIndex", "ModifyIndex");
    }
}
