const PLACEHOLDER = /^(?:|[-–—?*]+|\.+|…|#?n\/a|<na>|na|nan|null|none|nodata|unknown|indef|masked|tbd)$/i;

/** An empty cell, or what people type where they have no value. */
export function isPlaceholder(cell: string): boolean {
  return PLACEHOLDER.test(cell);
}
