import { Option } from 'commander';
import { commaList } from '../option-values.js';

/** `what` names the thing, as "it" or "its stream". */
export function privateOptions(what = 'it'): Option[] {
  return [
    new Option('--private', `hide ${what} from all but its owner, its readers and admins`),
    new Option('--readers <owners>', `make ${what} private, with these readers; '' for none`).argParser(commaList),
  ];
}

/** For a command that can also open something again. */
export function privacyOptions(): Option[] {
  return [...privateOptions(), new Option('--public', 'open it to all').conflicts(['private', 'readers'])];
}
