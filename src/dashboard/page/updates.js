// How the parts of the page ask `app.js` for an update, without importing it.

export const updates = new EventTarget();

/** Draws the page again from what has been fetched. */
export const redraw = () => updates.dispatchEvent(new Event("redraw"));

/** Asks the server again, and then draws. */
export const refetch = () => updates.dispatchEvent(new Event("refetch"));
