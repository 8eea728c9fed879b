package dev.allocsync.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.model.WorkloadKey;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class LookupsTest {
    private final AtomicInteger hanging = new AtomicInteger();
    private final AtomicInteger mostHanging = new AtomicInteger();
    private volatile CountDownLatch dnsIsBack = new CountDownLatch(1);

    /** Every name counts as slow once it has been looked up. */
    private final Lookups lookups = new Lookups(this::lookUp, Duration.ZERO);

    @AfterEach
    void close() {
        dnsIsBack.countDown();
        lookups.close();
    }

    @Test
    void threadsAreBoundedHoweverManyWorkloadsHang() {
        List<CompletableFuture<List<InetAddress>>> answers = hang(2000, 1);
        await().forever().until(() -> hanging.get() >= Lookups.THREADS);

        dnsIsBack.countDown();

        answers.forEach(CompletableFuture::join);
        assertThat(mostHanging).hasValue(Lookups.THREADS);
    }

    @Test
    void manyNamesOfSomeWorkloadsHoldUpNoOtherEvenOneThatSharesAName() {
        List<CompletableFuture<List<InetAddress>>> answers = hang(20, 100);
        var queued = lookups.of(workload(0), "db.test");

        assertThat(lookups.of(workload(-1), "db.test").join()).hasSize(1);
        assertThat(answers).noneMatch(CompletableFuture::isDone);
        assertThat(queued).isNotDone();
    }

    @Test
    void namesThatAreKnownToHangHoldUpNoOthersEvenInTheirOwnWorkload() {
        dnsIsBack.countDown();
        hang(500, 2).forEach(CompletableFuture::join);
        dnsIsBack = new CountDownLatch(1);

        List<CompletableFuture<List<InetAddress>>> answers = hang(500, 2);

        assertThat(lookups.of(workload(0), "db.test").join()).hasSize(1);
        assertThat(answers).noneMatch(CompletableFuture::isDone);
    }

    private List<CompletableFuture<List<InetAddress>>> hang(int workloads, int namesOfEach) {
        return IntStream.range(0, workloads * namesOfEach)
                .mapToObj(i -> lookups.of(workload(i / namesOfEach), "slow-" + i + ".test"))
                .toList();
    }

    private InetAddress[] lookUp(String name) {
        if (name.startsWith("slow")) {
            mostHanging.accumulateAndGet(hanging.incrementAndGet(), Math::max);
            Uninterruptibles.awaitUninterruptibly(dnsIsBack);
            hanging.decrementAndGet();
        }
        return new InetAddress[] {InetAddress.getLoopbackAddress()};
    }

    private static WorkloadKey workload(int number) {
        return new WorkloadKey("default", "app" + number);
    }
}
