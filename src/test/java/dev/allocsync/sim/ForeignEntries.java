package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Definition;
import dev.allocsync.model.Entry;
import dev.allocsync.model.Marks;
import java.util.List;
import java.util.Map;

/** Entries that lack this install's marks stay as they are. */
final class ForeignEntries implements Rule {
    private final ModelConsul consul;
    private final List<Entry> entries;

    /** Registers some on that node. */
    ForeignEntries(ModelConsul consul, String node) {
        this.consul = consul;
        consul.create(node);
        Definition plain = new Definition("w1-1-a", "127.0.0.1", 1, List.of(), Map.of(), false, 1, 1, Map.of());
        entries = List.of(
                put("by-hand", plain, node),
                put("_allocsync-unmarked", plain, node),
                put("_allocsync-elsewhere", marked(plain, "elsewhere"), node));
    }

    static Definition marked(Definition old, String cluster) {
        Map<String, String> marks = Map.of(Marks.CLUSTER, cluster, Marks.WORKLOAD, "shop/w1");
        return new Definition(old.name(), old.address(), old.port(), old.tags(), marks, false, 1, 1, Map.of());
    }

    @Override
    public void judge(ListMultimap<String, Entry> catalog) {
        for (Entry entry : entries) {
            Violation.require(
                    entry.equals(consul.find(entry.location(), entry.id())), "foreign entry changed", entry::id);
        }
    }

    private Entry put(String id, Definition definition, String node) {
        return consul.put(new Entry(id, definition, List.of(), null, true, "", node, 0));
    }
}
