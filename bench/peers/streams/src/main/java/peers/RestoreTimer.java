package peers;

import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.processor.StateRestoreListener;

/** Times a restoration from the start of its first partition to the end of its last. */
final class RestoreTimer implements StateRestoreListener {
    private boolean started;
    private long startNanos;
    private long endNanos;
    private long records;

    @Override
    public synchronized void onRestoreStart(TopicPartition partition, String store, long from, long to) {
        if (!started) {
            started = true;
            startNanos = System.nanoTime();
            endNanos = startNanos;
            records = 0;
        }
    }

    @Override
    public void onBatchRestored(TopicPartition partition, String store, long offset, long restored) {}

    @Override
    public synchronized void onRestoreEnd(TopicPartition partition, String store, long restored) {
        endNanos = System.nanoTime();
        records += restored;
    }

    /** To be called once every task is running, since partitions start and end independently. */
    synchronized void report() {
        if (started) {
            started = false;
            long millis = TimeUnit.NANOSECONDS.toMillis(endNanos - startNanos);
            System.out.println("restored " + records + " records in " + millis + " ms");
        }
    }
}
