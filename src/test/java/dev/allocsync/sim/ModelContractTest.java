package dev.allocsync.sim;

import com.google.common.collect.Iterables;
import dev.allocsync.consul.Layout;
import dev.allocsync.consul.Registry;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.List;

class ModelContractTest extends RegistryContract {
    private final ModelConsul consul = new ModelConsul(true);
    private final Wire wire = new Wire();

    @Override
    Registry open(boolean isAgent) {
        return new ModelRegistry(
                consul,
                wire,
                "c1",
                isAgent ? null : Layout.Policy.BALANCE,
                isAgent ? Layout.AgentUse.ONE : Layout.AgentUse.NONE);
    }

    @Override
    Registry openWithMember() {
        consul.members
                .computeIfAbsent("n0", name -> new ModelMember(name, consul))
                .join();
        return new ModelRegistry(consul, wire, "c1", Layout.Policy.BALANCE, Layout.AgentUse.EACH_NODE);
    }

    @Override
    Runnable holding(Runnable write) {
        List<Runnable> late = new ArrayList<>();
        wire.fate = Wire.Fate.LATE;
        wire.onLate = late::add;
        write.run();
        wire.fate = Wire.Fate.ANSWERED;
        return Iterables.getOnlyElement(late);
    }

    @Override
    void setTags(Entry entry, String... tags) {
        consul.setTags(entry, List.of(tags));
    }
}
