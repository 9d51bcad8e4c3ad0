/* Loaded before the command. While the file FAILING exists, writes to Postgres's write-ahead log fail. */
/* global process */
const fs = process.getBuiltinModule('node:fs');
const { writeSync } = fs;

fs.writeSync = (descriptor, ...others) => {
  if (fs.existsSync(process.env.FAILING) && fs.readlinkSync(`/proc/self/fd/${descriptor}`).includes('/pg_wal/'))
    throw Object.assign(new Error('input/output error'), { code: 'EIO' });
  return writeSync(descriptor, ...others);
};
