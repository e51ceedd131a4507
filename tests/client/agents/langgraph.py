import json

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Command

from counterseal_client import Client
from counterseal_client.langgraph import counterseal_node, counterseal_tools

THREAD = {"configurable": {"thread_id": "1"}}


def scripted(turns):
    class Scripted(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, tools, **_):
            shown = json.dumps([convert_to_openai_tool(tool) for tool in tools])
            assert '"counterseal_key"' not in shown and "counterseal_runtime" not in shown
            return self

        def _generate(self, messages, *_, **__):
            turn = sum(isinstance(message, AIMessage) for message in messages)
            if turn < len(turns):
                calls = [{"id": id, "name": tool, "args": args} for id, tool, args in turns[turn]]
                answer = AIMessage("", tool_calls=calls)
            else:
                seen = [each.content for each in messages if isinstance(each, ToolMessage)]
                answer = AIMessage(json.dumps(seen))
            return ChatResult(generations=[ChatGeneration(message=answer)])

    return Scripted()


def build(client, turns, saver, node=counterseal_node):
    tools = counterseal_tools(client)
    model = scripted(turns).bind_tools(tools)
    builder = StateGraph(MessagesState)
    builder.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_node("tools", node(client, tools))
    builder.add_edge(START, "model").add_edge("tools", "model")
    builder.add_conditional_edges("model", tools_condition)
    return builder.compile(checkpointer=saver)


def run(url, token, folder, turns):
    with SqliteSaver.from_conn_string(str(folder / "runs.sqlite3")) as saver:
        graph = build(Client(url, token), turns, saver)
        paused = graph.get_state(THREAD).tasks
        state = graph.invoke(Command(resume="approve") if paused else {"messages": ["Go"]}, THREAD)
    return None if "__interrupt__" in state else json.loads(state["messages"][-1].content)
