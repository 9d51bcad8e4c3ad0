/** The highest cap that a join's held items can be given. */
export const JOIN_ITEMS_MAX = 5_000_000;
