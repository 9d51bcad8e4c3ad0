package peers;

import java.math.BigInteger;
import java.nio.ByteBuffer;

/** A sliding mean. Its state is a count, and a ring of sums for the stretches between window bounds. */
final class CountWindow {
  private final int size, step, pane, panes;

  CountWindow(Query query) {
    size = query.size();
    step = query.step();
    pane = BigInteger.valueOf(size).gcd(BigInteger.valueOf(step)).intValue();
    panes = size / pane;
  }

  byte[] emptyState() {
    return new byte[Long.BYTES + panes * Double.BYTES];
  }

  /** Changes the state. Returns the mean if the value completes a window, and otherwise null. */
  byte[] add(byte[] state, double value) {
    ByteBuffer bytes = ByteBuffer.wrap(state);
    long count = bytes.getLong(0);
    int at = Long.BYTES + (int) (count / pane % panes) * Double.BYTES;
    bytes.putDouble(at, count % pane == 0 ? value : bytes.getDouble(at) + value).putLong(0, ++count);
    if (count < size || (count - size) % step != 0) return null;
    double sum = 0;
    for (int i = 0; i < panes; i++) sum += bytes.getDouble(Long.BYTES + i * Double.BYTES);
    return ByteBuffer.allocate(Double.BYTES).putDouble(sum / size).array();
  }
}
