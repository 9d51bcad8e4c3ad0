package peers;

/** A message, and the topic of its query. */
public record Result(String topic, byte[] value) {}
