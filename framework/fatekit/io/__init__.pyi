from .data import read_data as read_data
from .tables import read_table as read_table
