package peers;

import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** What a peer is to do. A photon is a message of JSON, which filters pass on as it is, or one in binary. */
record Job(String brokers, String input, int partitions, boolean isJson, int commitMs, Query[] queries)
    implements Serializable {

  /** From the arguments BROKERS INPUT PARTITIONS json|binary COMMIT_MS QUERIES_FILE. */
  static Job of(String[] args) throws IOException {
    Query[] queries = Files.readAllLines(Path.of(args[5])).stream().map(Query::parse).toArray(Query[]::new);
    return new Job(
        args[0], args[1], Integer.parseInt(args[2]), args[3].equals("json"), Integer.parseInt(args[4]), queries);
  }

  Map<String, String> consumerSettings() {
    return Map.of(
        "isolation.level", "read_committed",
        "max.poll.records", "10000",
        "max.partition.fetch.bytes", String.valueOf(4 << 20),
        "receive.buffer.bytes", "-1");
  }

  /** Each topic has a batch open, so many topics get smaller ones. */
  Map<String, String> producerSettings() {
    return Map.of(
        "batch.size", String.valueOf(queries.length > 100 ? 32 << 10 : 256 << 10),
        "linger.ms", String.valueOf(commitMs),
        "buffer.memory", String.valueOf(256 << 20),
        "max.request.size", String.valueOf(8 << 20),
        "retry.backoff.ms", "2",
        "send.buffer.bytes", "-1",
        "transaction.timeout.ms", "60000");
  }
}
