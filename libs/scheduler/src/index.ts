export { Dispatcher, type Consumer, type Dispatch } from './dispatcher.js';
export { Scheduler, type Cursor, type Remainder } from './scheduler.js';
