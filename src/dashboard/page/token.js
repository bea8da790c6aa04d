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

/** @type {(url: string, body?: object) => Promise<Response>} */
export function request(url, body) {
  const headers = { authorization: `Bearer ${token()}`, "content-type": "application/json" };
  return fetch(url, body ? { headers, method: "POST", body: JSON.stringify(body) } : { headers });
}
