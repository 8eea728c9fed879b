package dev.allocsync.sim;

import com.google.common.collect.ListMultimap;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.List;

/** With tag override, tags that were set in Consul stay on their entry until the spec's tags are edited. */
final class OverriddenTags implements Rule {
    private final World world;
    private final Excuses excuses;
    private final List<Promise> promises = new ArrayList<>();

    private record Promise(App app, Pod pod, App.Service service, Entry entry) {}

    OverriddenTags(World world, Excuses excuses) {
        this.world = world;
        this.excuses = excuses;
    }

    /** @param entry with the tags that have just been set */
    void set(App app, Pod pod, Entry entry) {
        promises.add(new Promise(app, pod, app.services.get(entry.definition().port()), entry));
    }

    @Override
    public void judge(ListMultimap<String, Entry> catalog) {
        promises.removeIf(promise -> !isWanted(promise) || !stands(promise.entry()));
    }

    private boolean isWanted(Promise promise) {
        App.Service now =
                promise.app().services.get(promise.entry().definition().port());
        return now != null
                && now.life() == promise.service().life()
                && now.tag() == promise.service().tag()
                && promise.app().pods.containsValue(promise.pod())
                && world.wantedApps().contains(promise.app());
    }

    private boolean stands(Entry tagged) {
        Entry now = world.consul.find(tagged.location(), tagged.id());
        if (now != null && !now.definition().tags().equals(tagged.definition().tags())) {
            excuses.require(Lapse.TAGS_LOST, List.of(now));
            return false;
        }
        return now != null;
    }
}
