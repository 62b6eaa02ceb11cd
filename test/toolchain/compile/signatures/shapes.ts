export const object = (properties, required?) => ({ type: "object", properties, ...(required ? { required } : {}) });
export const string = { type: "string" };
export const number = { type: "number" };
