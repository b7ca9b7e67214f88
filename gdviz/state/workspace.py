"""The root object that creates and connects the state of one window."""

from gdviz.core.types import ProgressCallback
from gdviz.io.atomic_write import remove_stale_temp_files
from gdviz.io.recovery import RecoveryStore, get_app_data_directory
from gdviz.state.comparison import ComparisonController
from gdviz.state.document import Document
from gdviz.state.lesson import OpenLesson
from gdviz.state.lesson_editor import LessonEditor
from gdviz.state.loader import Loader
from gdviz.state.page_job_guard import PageJobGuard
from gdviz.state.persistence import Persistence
from gdviz.state.playback import PlaybackController
from gdviz.state.preferences import Preferences
from gdviz.state.remedy_search import RemedySearch
from gdviz.state.run_config import RunConfigController
from gdviz.state.run_scheduler import RunScheduler
from gdviz.state.side_effects import SideEffectReporter
from gdviz.state.suggestions import ColumnSuggestions
from gdviz.state.tasks import TaskManager, WorkerRole


class Workspace:
    """Owns the document, the controllers and the worker threads of one window."""

    def __init__(self) -> None:
        self.preferences, self.recovery = Preferences(get_app_data_directory()), RecoveryStore()
        self.document = Document()
        tasks = self.tasks = TaskManager()
        self.scheduler = RunScheduler(self.document, tasks)
        self.playback = PlaybackController(self.document, self.scheduler, tasks)
        self.side_effects = SideEffectReporter(self.document, self.playback)
        self.run_config = RunConfigController(self.document, self.playback, self.side_effects)
        self.remedy_search = RemedySearch(tasks)
        self.lesson = OpenLesson(self.document, self.playback)
        self.lesson_editor = LessonEditor(self.document, self.lesson)
        self.loader = Loader(self.document, self.playback, self.lesson, self.preferences, tasks)
        self.export_worker = tasks.create_worker("export", WorkerRole.USER_COMMAND)
        self.comparison = ComparisonController(
            self.document, self.playback, self.side_effects, tasks
        )
        self.page_job_guard = PageJobGuard(self.lesson, tasks)
        self.suggestions = ColumnSuggestions(self.document, self.playback, self.lesson, tasks)
        self.persistence = Persistence(
            self.document, self.playback, self.lesson, self.recovery, tasks
        )
        self.persistence.saved.connect(self.preferences.add_recent_path)
        self.thumbnail_worker = tasks.create_worker("thumbnails")
        self.export_preview_worker = tasks.create_worker("export preview")
        self.is_closed = False
        self._remove_stale_temp_files()

    def close(self) -> None:
        """Autosave unsaved content and join every thread. Every exit path must call this."""
        if not self.is_closed:
            self.is_closed = True
            self.playback.shut_down()
            self.persistence.flush_autosave()
            self.scheduler.stop_timers()
            self.tasks.shut_down()

    def _remove_stale_temp_files(self) -> None:
        """Delete, on a worker, old temporary files beside the recovery and recent files."""
        directories = {
            self.recovery.directory,
            *(path.parent for path in self.preferences.recent_paths),
        }

        def remove_files(report_progress: ProgressCallback) -> None:
            for directory in directories:
                remove_stale_temp_files(directory)

        self.export_worker.submit_job(remove_files)
