from .evaluation import Signature, joint_system_fields  # TEMPORARY

__all__ = ["Signature", "joint_system_fields"]
