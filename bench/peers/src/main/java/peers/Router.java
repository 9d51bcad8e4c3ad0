package peers;

import java.util.Arrays;
import java.util.function.Consumer;

/** Parses a message once, and runs all queries on it. Both peers share this. */
final class Router {
  /** Where a peer keeps the windows' states, by the query's number. */
  interface States {
    byte[] get(int query);

    void put(int query, byte[] state);
  }

  private final Query[] queries;
  private final boolean isJson;
  private final States states;
  private final double[] raMins, raMaxes;
  private final CountWindow[] windows;
  private final Photon photon = new Photon();

  Router(Job job, States states) {
    this.states = states;
    queries = job.queries();
    isJson = job.isJson();
    raMins = Arrays.stream(queries).mapToDouble(Query::raMin).toArray();
    raMaxes = Arrays.stream(queries).mapToDouble(Query::raMax).toArray();
    windows = Arrays.stream(queries).map(q -> q.size() > 0 ? new CountWindow(q) : null).toArray(CountWindow[]::new);
  }

  void route(byte[] message, Consumer<Result> out) {
    if (isJson) photon.readJson(message);
    else photon.readBinary(message);
    double ra = photon.ra;
    for (int i = 0; i < raMins.length; i++) {
      // One branch that is seldom taken, instead of two that the processor can't predict.
      if ((ra - raMins[i]) * (raMaxes[i] - ra) < 0 || !queries[i].matches(photon)) continue;
      byte[] value = isJson ? message : windows[i] == null ? project(message, queries[i]) : aggregate(i);
      if (value != null) out.accept(new Result(queries[i].topic(), value));
    }
  }

  private static byte[] project(byte[] message, Query query) {
    return Arrays.copyOf(message, (query.hasTime() ? 4 : 3) * Double.BYTES);
  }

  private byte[] aggregate(int query) {
    byte[] saved = states.get(query);
    byte[] state = saved == null ? windows[query].emptyState() : saved.clone();
    byte[] mean = windows[query].add(state, photon.energy);
    states.put(query, state);
    return mean;
  }
}
