export { BoundedRun } from './bounded-run.js';
export { QueryFailure, type BoundedInput, type InputPart, type Output } from './bounded.js';
export { Dispatcher, type Consumer, type Dispatch } from './dispatcher.js';
export { Scheduler, type Cursor, type Remainder } from './scheduler.js';
