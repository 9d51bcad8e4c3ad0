import { Option } from 'commander';
import { commaList } from '../option-values.js';

/** The options that make something private. `what` names it in the help, as "it" or "its stream". */
export function privateOptions(what = 'it'): Option[] {
  return [
    new Option('--private', `hide ${what} from all but its owner, its readers and admins`),
    new Option('--readers <owners>', `make ${what} private, with these readers; '' for none`).argParser(commaList),
  ];
}

/** The options of a command that can also make something public again. */
export function privacyOptions(): Option[] {
  return [...privateOptions(), new Option('--public', 'open it to all').conflicts(['private', 'readers'])];
}
