import { InputError } from '../input-error.js';
import type { Page } from '../page.js';
import { CsvParser } from '../csv/csv-parser.js';
import { unsupportedFormat } from '../recognize.js';

export class EcsvParser extends CsvParser {
  override parse(page: Page): number {
    throw new InputError(unsupportedFormat('ECSV'), { source: page.start.source });
  }
}
