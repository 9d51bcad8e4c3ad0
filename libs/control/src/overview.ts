/** What the optimizer adds to the network's description. */
export type Overview = object;
