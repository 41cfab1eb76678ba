"""Every feature."""

from bot.features.attachments.feature import Attachments
from bot.features.base import Feature
from bot.features.browsing.feature import Browsing
from bot.features.documents.feature import Documents
from bot.features.memory.feature import Memory
from bot.features.monitoring.feature import Monitoring
from bot.features.schedules.feature import Schedules
from bot.features.systems.feature import Systems

FEATURES: tuple[type[Feature], ...] = (
    Systems,
    Browsing,
    Documents,
    Attachments,
    Memory,
    Schedules,
    Monitoring,
)
