package peers;

import java.nio.file.Path;
import java.util.Properties;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Flink in a mini cluster: source, queries and sink in one chain for each partition, with no copy between them. */
public final class FlinkPeer implements FlatMapFunction<byte[], Result>, CheckpointedFunction, Router.States {
  private final Job job;
  private transient Router router;
  private transient byte[][] windows;
  private transient BroadcastState<Integer, byte[]> saved;

  private FlinkPeer(Job job) {
    this.job = job;
  }

  @Override
  public void initializeState(FunctionInitializationContext context) throws Exception {
    var descriptor = new MapStateDescriptor<>("windows", Integer.class, byte[].class);
    saved = context.getOperatorStateStore().getBroadcastState(descriptor);
    windows = new byte[job.queries().length][];
    for (var entry : saved.entries()) windows[entry.getKey()] = entry.getValue();
    router = new Router(job, this);
  }

  @Override
  public void snapshotState(FunctionSnapshotContext context) throws Exception {
    for (int query = 0; query < windows.length; query++) if (windows[query] != null) saved.put(query, windows[query]);
  }

  @Override
  public void flatMap(byte[] message, Collector<Result> out) {
    router.route(message, out::collect);
  }

  @Override
  public byte[] get(int query) {
    return windows[query];
  }

  @Override
  public void put(int query, byte[] state) {
    windows[query] = state;
  }

  private static final class Bytes extends AbstractDeserializationSchema<byte[]> {
    @Override
    public byte[] deserialize(byte[] message) {
      return message;
    }
  }

  private static KafkaSource<byte[]> sourceOf(Job job) {
    Properties settings = new Properties();
    settings.putAll(job.consumerSettings());
    return KafkaSource.<byte[]>builder()
        .setBootstrapServers(job.brokers())
        .setTopics(job.input())
        .setStartingOffsets(OffsetsInitializer.earliest())
        .setValueOnlyDeserializer(new Bytes())
        .setProperties(settings)
        .build();
  }

  private static KafkaSink<Result> sinkOf(Job job) {
    Properties settings = new Properties();
    settings.putAll(job.producerSettings());
    settings.put("register.producer.metrics", "false");
    KafkaRecordSerializationSchema<Result> schema =
        (result, context, timestamp) -> new ProducerRecord<>(result.topic(), 0, null, result.value());
    return KafkaSink.<Result>builder()
        .setBootstrapServers(job.brokers())
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(job.input())
        .setKafkaProducerConfig(settings)
        .setRecordSerializer(schema)
        .build();
  }

  public static void main(String[] args) throws Exception {
    Job job = Job.of(args);
    Configuration settings = new Configuration();
    settings.set(CheckpointingOptions.CHECKPOINTS_DIRECTORY, Path.of("checkpoints").toUri().toString());
    settings.set(RestartStrategyOptions.RESTART_STRATEGY, "none");
    settings.setString("rest.bind-address", "127.0.0.1");
    var flink = StreamExecutionEnvironment.createLocalEnvironment(job.partitions(), settings);
    flink.enableCheckpointing(job.commitMs()).getConfig().enableObjectReuse();
    flink
        .fromSource(sourceOf(job), WatermarkStrategy.noWatermarks(), "photons")
        .flatMap(new FlinkPeer(job))
        .sinkTo(sinkOf(job));
    JobClient running = flink.executeAsync();
    running
        .getJobExecutionResult()
        .whenComplete(
            (result, error) -> {
              if (error != null) error.printStackTrace();
              Runtime.getRuntime().halt(1);
            });
    Loader.serve(job);
    System.exit(0);
  }
}
