package peers;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.serialization.VoidDeserializer;
import org.apache.kafka.common.serialization.VoidSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.TopicNameExtractor;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** Kafka Streams: one topology with one processor, and a thread for each partition. */
public final class StreamsPeer implements Processor<Void, byte[], Void, Result>, Router.States {
  private static final String STORE = "windows";

  private final Router router;
  private ProcessorContext<Void, Result> context;
  private KeyValueStore<Integer, byte[]> windows;

  private StreamsPeer(Job job) {
    router = new Router(job, this);
  }

  @Override
  public void init(ProcessorContext<Void, Result> context) {
    this.context = context;
  }

  @Override
  public void process(Record<Void, byte[]> record) {
    router.route(record.value(), result -> context.forward(record.withValue(result)));
  }

  @Override
  public byte[] get(int query) {
    if (windows == null) windows = context.getStateStore(STORE);
    return windows.get(query);
  }

  @Override
  public void put(int query, byte[] state) {
    windows.put(query, state);
  }

  private static Topology topologyOf(Job job) {
    TopicNameExtractor<Void, Result> topicOf = (key, result, context) -> result.topic();
    Serializer<Result> valueOf = (topic, result) -> result.value();
    Topology topology =
        new Topology()
            .addSource("photons", new VoidDeserializer(), new ByteArrayDeserializer(), job.input())
            .addProcessor("queries", () -> new StreamsPeer(job), "photons")
            .addSink("results", topicOf, new VoidSerializer(), valueOf, "queries");
    if (job.isJson()) return topology;
    // The cache leaves one change of each window's state for a commit.
    var store = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(STORE), Serdes.Integer(), Serdes.ByteArray());
    return topology.addStateStore(store.withCachingEnabled(), "queries");
  }

  public static void main(String[] args) throws Exception {
    Job job = Job.of(args);
    Properties settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, job.input());
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, job.brokers());
    settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    settings.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, job.partitions());
    settings.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, job.commitMs());
    settings.put(StreamsConfig.BUFFERED_RECORDS_PER_PARTITION_CONFIG, 20_000);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, Files.createTempDirectory(Path.of("."), "state").toString());
    job.consumerSettings().forEach((name, value) -> settings.put(StreamsConfig.consumerPrefix(name), value));
    job.producerSettings().forEach((name, value) -> settings.put(StreamsConfig.producerPrefix(name), value));
    KafkaStreams streams = new KafkaStreams(topologyOf(job), settings);
    streams.setStateListener(
        (state, before) -> {
          if (state == KafkaStreams.State.ERROR) Runtime.getRuntime().halt(1);
        });
    streams.start();
    Loader.serve(job);
    streams.close();
  }
}
