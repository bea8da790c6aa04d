// The token, without which the server shows and changes nothing.

/** Keeps the token from the printed address, and takes it out of the address bar. */
export function takeToken() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  localStorage.setItem("token", token);
  history.replaceState(null, "", "#/");
}

export function token() {
  return localStorage.getItem("token") ?? "";
}

/** @type {(url: string, body?: object, signal?: AbortSignal) => Promise<Response>} */
export function request(url, body, signal) {
  const headers = { authorization: `Bearer ${token()}`, "content-type": "application/json" };
  if (!body) return fetch(url, { headers });
  return fetch(url, { headers, method: "POST", body: JSON.stringify(body), signal });
}
