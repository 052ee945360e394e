// The token. It stays in this tab unless the user asks for more, and is only ever sent in a header.

const KEY = "sandloop.token";

class Session extends EventTarget {
  wasRefused = false;

  get token() {
    return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
  }

  /** The server prints an address with the token in its fragment, which browsers do not send. */
  takeFromAddress() {
    const given = location.hash.match(/^#token=([!-~]+)$/);
    if (!given) return;
    sessionStorage.setItem(KEY, given[1]);
    history.replaceState(null, "", "#/");
  }

  begin(token, shouldRemember) {
    (shouldRemember ? localStorage : sessionStorage).setItem(KEY, token);
    this.dispatchEvent(new Event("change"));
  }

  end({ wasRefused = false } = {}) {
    this.wasRefused = wasRefused;
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();
