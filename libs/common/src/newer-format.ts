/** A later release has stored it. What meets it must wait rather than fail, so that that release can go on. */
export class NewerFormat extends Error {}
