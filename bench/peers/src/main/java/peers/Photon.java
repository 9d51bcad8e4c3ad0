package peers;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;

/** One object serves for all of a thread's photons. */
final class Photon {
  private static final JsonFactory JSON = JsonFactory.builder().enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER).build();
  private static final int BYTES = 4 * Double.BYTES + 3 * Short.BYTES;

  double ra, dec, energy, time;
  int dx, dy, channel;

  /** Converts only the numbers that filters test. */
  void readJson(byte[] message) {
    try (JsonParser parser = JSON.createParser(message)) {
      for (JsonToken token; (token = parser.nextToken()) != null; ) {
        if (!token.isNumeric()) continue;
        switch (parser.currentName()) {
          case "ra" -> ra = parser.getDoubleValue();
          case "dec" -> dec = parser.getDoubleValue();
          case "en" -> energy = parser.getDoubleValue();
          default -> {}
        }
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  void readBinary(byte[] message) {
    ByteBuffer bytes = ByteBuffer.wrap(message);
    ra = bytes.getDouble();
    dec = bytes.getDouble();
    energy = bytes.getDouble();
    time = bytes.getDouble();
  }

  byte[] toBinary() {
    ByteBuffer bytes = ByteBuffer.allocate(BYTES).putDouble(ra).putDouble(dec).putDouble(energy).putDouble(time);
    return bytes.putShort((short) dx).putShort((short) dy).putShort((short) channel).array();
  }
}
