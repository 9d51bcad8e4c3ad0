export { BoundedRun } from './bounded-run.js';
export { QueryFailure, type BoundedInput, type InputPart, type BoundedOutput } from './bounded.js';
export { Dispatcher, type Consumer, type RowsByConsumer } from './dispatcher.js';
export { Scheduler, type ScheduledCursor, type Remainder } from './scheduler.js';
