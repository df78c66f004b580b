"""The parts of the desktop application that slicer-core lacks, each as small as the modules allow."""

import functools
import importlib
import os
import sys
import time
import types
import unittest
from pathlib import Path
from types import SimpleNamespace

import slicer
from PySide6 import QtCore, QtUiTools, QtWidgets

from Testing.desktop import core
from Testing.desktop.pythonqt import qt_module, unwrap, wrap


def module_folder(name):
    """The folder that holds a module's file: in the checkout, or in an unpacked archive."""
    return Path(os.environ.get("CARDIOSEG_MODULES", Path(__file__).parents[2] / name))


def _property(kind, name):
    return QtCore.Property(
        kind, lambda self: self.settings[name], lambda self, value: self.settings.update({name: value})
    )


class qMRMLNodeComboBox(QtWidgets.QComboBox):
    """Names as in Libs/MRML/Widgets/qMRMLNodeComboBox.h."""

    REACHABLE = ("setMRMLScene", "currentNode", "setCurrentNode", "blockSignals")
    SIGNALS = ("currentNodeChanged(vtkMRMLNode*)", "nodeActivated(vtkMRMLNode*)")
    currentNodeChanged = QtCore.Signal(object)
    nodeActivated = QtCore.Signal(object)
    noneEnabled = _property(bool, "noneEnabled")
    nodeTypes = _property("QStringList", "nodeTypes")
    showChildNodeTypes = _property(bool, "showChildNodeTypes")
    addEnabled = _property(bool, "addEnabled")
    removeEnabled = _property(bool, "removeEnabled")
    selectNodeUponCreation = _property(bool, "selectNodeUponCreation")

    def __init__(self, parent=None):
        super().__init__(parent)
        self.settings, self.nodes, self.node, self.tags = {"noneEnabled": False}, [], None, []
        self.activated.connect(lambda index: self.choose(self.nodes[index]))

    def choose(self, node):
        """What the user does."""
        self.setCurrentNode(node) if node is not self.node else self.nodeActivated.emit(node)

    def setMRMLScene(self, scene):
        for tag in self.tags:
            slicer.mrmlScene.RemoveObserver(tag)
        self.tags = []
        if scene is not None:
            events = (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndBatchProcessEvent)
            self.tags = [scene.AddObserver(event, self._list) for event in events]
            self._list()

    def _list(self, *_event):
        assert not self.settings["showChildNodeTypes"]
        every = slicer.util.getNodesByClass(self.settings["nodeTypes"][0])
        self.nodes = [n for n in every if n.GetClassName() in self.settings["nodeTypes"] and not n.GetHideFromEditors()]
        self.nodes = [None] * self.settings["noneEnabled"] + self.nodes
        self.clear()
        self.addItems([node.GetName() if node else "None" for node in self.nodes])
        self._select(self.node if self.node in self.nodes else next(iter(self.nodes), None))

    def currentNode(self):
        return self.node

    def setCurrentNode(self, node):
        if self._select(node):
            self.nodeActivated.emit(node)  # the real box presses Enter on its own list

    def _select(self, node):
        changed, self.node = node is not self.node, node
        self.setCurrentIndex(self.nodes.index(node) if node in self.nodes else -1)
        if changed:
            self.currentNodeChanged.emit(node)
        return changed


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def resourcePath(self, name):
        return str(module_folder(type(self).__module__) / "Resources" / name)

    def setup(self):
        pass


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


def _load_ui(path):
    loader = QtUiTools.QUiLoader()
    loader.registerCustomWidget(qMRMLNodeComboBox)
    form = loader.load(path)
    unknown = [
        name
        for child in form.findChildren(qMRMLNodeComboBox)
        for name in child.dynamicPropertyNames()
        if not name.startsWith(b"_")
    ]
    assert not unknown, f"the .ui file sets properties that do not exist: {unknown}"
    return wrap(form)


def _child_widgets(form):
    return SimpleNamespace(
        **{child.objectName(): wrap(child) for child in unwrap(form).findChildren(QtWidgets.QWidget)}
    )


@functools.cache
def start():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    core.start()
    application = QtWidgets.QApplication([])
    sys.modules["qt"] = qt_module()
    for name, content in {
        "i18n": {"tr": lambda text: text, "translate": lambda _context, text: text},
        "ScriptedLoadableModule": {
            c.__name__: c for c in (ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleTest)
        },
    }.items():
        sys.modules[f"slicer.{name}"] = module = types.ModuleType(f"slicer.{name}")
        vars(module).update(content)
    settings = QtCore.QSettings(f"{slicer.modules.scratch.name}/Slicer.ini", QtCore.QSettings.Format.IniFormat)
    slicer.app = SimpleNamespace(layoutManager=lambda: None, userSettings=lambda: settings)
    for name, function in {
        "loadUI": _load_ui,
        "childWidgetVariables": _child_widgets,
        "mainWindow": lambda: None,
    }.items():
        assert hasattr(slicer.util, name)
        setattr(slicer.util, name, function)
    sys.path.extend(str(module_folder(name)) for name in ("AorticValveSeg", "PointGuidedSeg"))
    return application


def open_module(name="AorticValveSeg"):
    """The module's widget, set up and entered, as when a user picks it from the menu."""
    start()
    window = QtWidgets.QWidget()
    window.setLayout(QtWidgets.QVBoxLayout())
    widget = getattr(importlib.import_module(name), f"{name}Widget")(wrap(window))
    widget.setup()
    window.resize(440, 700)
    window.show()
    widget.enter()
    return widget


def close_module(widget):
    widget.cleanup()
    for box in unwrap(widget.parent).findChildren(qMRMLNodeComboBox):
        box.setMRMLScene(None)
    unwrap(widget.parent).close()


def wait_until(condition, seconds=180):
    """Run the event loop until the condition holds. Returns the longest that one turn of the loop took."""
    deadline, longest = time.monotonic() + seconds, 0
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        before = time.perf_counter()
        start().processEvents()
        longest = max(longest, time.perf_counter() - before)
        time.sleep(0.002)
    return longest
