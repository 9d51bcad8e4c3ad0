export interface PageRequest {
  readonly limit: number;
  readonly after?: string;
}

export interface ListPage<Item> {
  readonly items: readonly Item[];
  /** The `after` of the next page. */
  readonly next?: string;
}
