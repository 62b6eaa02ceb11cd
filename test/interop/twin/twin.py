"""The same extension as twin.ts."""

import json
import os

from golem import Channel, FunctionCall, GolemError, Message, Provider, ToolCall, UnsupportedFormat


def greet(name: str) -> str:
    """Greet somebody."""
    return f"Hello, {name}!"


def order(dish: str, count: int, price: float, hot: bool) -> dict:
    """Take an order."""
    return {"dish": dish, "count": count, "price": price, "hot": hot}


def repeat(text: str, times: int = 2) -> str:
    """Repeat a text,
    with nothing between."""
    return text * times


def ping() -> str:
    """Answer."""
    return "pong"


def parse(text: str):
    """Give the value of some JSON."""
    return json.loads(text)


def forget() -> None:
    """Give nothing."""


def fail(message: str) -> str:
    """Fail with a message."""
    raise RuntimeError(message)


tools = [greet, order, repeat, ping, parse, forget, fail]


class Model(Provider):
    def chat(self, model, messages, tools=None):
        last = messages[-1]
        if model == "broken":
            raise RuntimeError("out of credit")
        if model == "impostor":
            return Message(role="user", content="hello")
        if model == "inspect":
            return Message(role="assistant", content="None" if tools is None else f"{len(tools)} tools")
        if last.role == "user" and any(tool.name == "greet" for tool in tools or []):
            call = FunctionCall("greet", json.dumps({"name": last.content}, separators=(",", ":"), ensure_ascii=False))
            return Message(role="assistant", tool_calls=[ToolCall(id="call_1", function=call)])
        return Message(role="assistant", content="|".join(f"{m.role}:{m.content}" for m in messages[-2:]))

    def chat_structured(self, model, messages, schema):
        if model == "plain":
            raise UnsupportedFormat("this model has no schemas")
        if model == "terse":
            raise UnsupportedFormat()
        return {"name": schema.name, "strict": schema.strict, "schema": schema.schema, "asked": messages[-1].content}

    def embed(self, model, texts):
        return [] if model == "lossy" else [[len(text), 0.5] for text in texts]


class ChatOnly(Provider):
    def chat(self, model, messages, tools=None):
        return Message(role="assistant", content="hello")


class EmbedOnly(Provider):
    def embed(self, model, texts):
        return [[1] for _ in texts]


class Once(Channel):
    """Sends one message, and prints what comes of it."""

    def run(self, client, stop):
        try:
            print("reply:", client.send(os.environ["CONVERSATION"], self.id, os.environ["TEXT"]), flush=True)
        except GolemError as error:
            print("failure:", error, flush=True)


class Events(Channel):
    """Prints the kind and the tool of each event of one turn."""

    def run(self, client, stop):
        try:
            for event in client.stream_turn(client.post_turn("events", self.id, os.environ["TEXT"])):
                print("event:", event.name, event.data.get("name", "-"), flush=True)
        except GolemError as error:
            print("failure:", error, flush=True)
        print("finished", flush=True)


class Crash(Channel):
    def run(self, client, stop):
        raise RuntimeError("the line is dead")
