import {
  type ListedAs,
  type Signature,
  type SignatureTable,
  signatureKey,
} from "../../../core/extension/signatures.js";
import { setOwn } from "../../../core/protocol/json.js";
import { hashOf } from "../../../core/util/hash.js";
import type { ListedType } from "./listed-types.js";

/** Fills a table of signatures, and gives the keys by which the running code finds them. */
export class SignatureStore {
  readonly table: SignatureTable = { signatures: {}, errors: {} };
  readonly packageName: string;

  constructor(packageName: string) {
    this.packageName = packageName;
  }

  add(signature: Signature): string {
    const id = hashOf(JSON.stringify(signature)).slice(0, 12);
    this.table.signatures[id] = signature;
    return signatureKey(this.packageName, id);
  }

  addListed({ signature, members, isOffered }: ListedType): ListedAs {
    const inner =
      members && Object.entries(members).map(([name, member]): [string, ListedAs] => [name, this.addListed(member)]);
    return { key: signature && this.add(signature), members: inner, isOffered };
  }

  merge({ signatures, errors }: SignatureTable): void {
    Object.assign(this.table.signatures, signatures);
    for (const [name, schema] of Object.entries(errors)) setOwn(this.table.errors, name, schema);
  }
}
