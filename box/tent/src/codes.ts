/** The code of every finding. docs/projects.md explains each. */
export const codes = {
  nothingToBuild: 'T1001',
  syntax: 'T1002',
  unresolvedImport: 'T1003',
  missingPackage: 'T1004',
  configuration: 'T1005',
  typeError: 'T1006',
  letterCase: 'T1007',
  encoding: 'T1008',
  missingServer: 'T1009',
  notRunHere: 'T1010',
  privateFile: 'T1011',
  missingFile: 'T1012',
  noHomePage: 'T1013',
  buildFailed: 'T1014',
  moreFindings: 'T1015',
  commandFailed: 'T1016',
  oldVite: 'T1017',
  noEffect: 'T1018',
  unknownPackage: 'T1020',
  notFromRegistry: 'T1021',
  installFailed: 'T1022',
  scriptNotRun: 'T1023',
  installedOtherwise: 'T1024',
  wholeBuild: 'T1025',
} as const

export type Code = (typeof codes)[keyof typeof codes]
